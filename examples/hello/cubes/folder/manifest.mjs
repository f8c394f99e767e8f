import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { OUT } from '../out.mjs';

export default Manifest({
  name: 'The folder that holds the site',
  schema: z.object({ OUT }),
});
