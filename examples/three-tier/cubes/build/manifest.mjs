import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'shop:build',
  name: 'Pack the application into one file',
  schema: z.object({ PROJECT: z.string().default(`${import.meta.dirname}/../..`) }),
  outputs: { RELEASE: 'cat "$PROJECT/dist/latest"' },
});
