import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  name: 'The folder that holds the site',
  schema: z.object({ OUT: z.string().describe('The folder of the site') }),
});
