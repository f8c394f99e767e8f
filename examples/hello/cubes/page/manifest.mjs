import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  name: 'One page, from a template',
  schema: z.object({
    OUT: z.string().describe('The folder of the site'),
    PAGE: z.string().regex(/^[a-z0-9-]+$/).describe('The file name, without .html'),
    TITLE: z.string().default('Untitled').describe('The heading'),
  }),
  dependencies: ({ OUT }) => [['folder', { OUT }]],
});
