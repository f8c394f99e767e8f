import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { HOST_NAME, text } from 'nopy:cubekit';

export default Manifest({
  id: 'admin:hostname',
  name: 'Set the host name',
  schema: z.object({
    HOSTNAME: text(
      (name) => HOST_NAME.test(name) && name.length <= 64 && !/^([\d.]+|localhost)$/i.test(name),
      'a host name of at most 64 letters, digits, hyphens and dots',
    ).describe('The new name, short or fully qualified'),
  }),
});
