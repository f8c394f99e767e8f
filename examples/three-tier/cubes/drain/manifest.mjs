import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'shop:drain',
  name: 'Send no more visitors to a backend',
  schema: z.object({ BACKEND: z.string() }),
});
