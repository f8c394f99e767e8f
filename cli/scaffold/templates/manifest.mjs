import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'ID',
  name: 'NAME',
  // Each key reaches deploy.py on host.data, with its declared type.
  schema: z.object({
    GREETING: z.string().default('Hello').describe('What to say'),
  }),
  // Keys of the schema that must never be shown or recorded.
  secrets: [],
  // Cubes to deploy first, as 'apt:essentials' or ['user:add', { USER: 'shop' }].
  dependencies: () => [],
});
