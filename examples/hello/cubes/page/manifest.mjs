import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { OUT } from '../out.mjs';

export default Manifest({
  name: 'One page, from a template',
  schema: z.object({
    OUT,
    PAGE: z.string().regex(/^[a-z0-9-]+$/).describe('The file name, without .html'),
    TITLE: z.string().default('Untitled').describe('The heading'),
  }),
  dependencies: () => ['folder'],
});
