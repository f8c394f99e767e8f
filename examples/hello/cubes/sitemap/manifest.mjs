import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { OUT } from '../out.mjs';

export default Manifest({
  name: 'A list of the pages',
  schema: z.object({ OUT, PAGES: z.array(z.string()).default([]).describe('The names of the pages') }),
  dependencies: () => ['folder'],
});
