import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  name: 'Keep search engines out',
  schema: z.object({ OUT: z.string().describe('The folder of the site') }),
  dependencies: ({ OUT }) => [['folder', { OUT }]],
});
