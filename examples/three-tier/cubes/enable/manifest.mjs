import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'shop:enable',
  name: 'Send visitors to a backend again',
  schema: z.object({ BACKEND: z.string() }),
});
