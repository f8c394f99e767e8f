import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  name: 'A list of the pages',
  schema: z.object({
    OUT: z.string().describe('The folder of the site'),
    PAGES: z.array(z.string()).default([]).describe('The names of the pages'),
  }),
  dependencies: ({ OUT }) => [['folder', { OUT }]],
});
