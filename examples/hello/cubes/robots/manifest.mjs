import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { OUT } from '../out.mjs';

export default Manifest({
  name: 'Keep search engines out',
  schema: z.object({ OUT }),
  dependencies: () => ['folder'],
});
