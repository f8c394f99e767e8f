import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { PUBLIC_KEYS, arePublicKeys, text, user } from 'nopy:cubekit';

export default Manifest({
  id: 'ssh:authorize',
  name: 'Let a public key log in',
  schema: z.object({
    USER: user().describe('An existing account'),
    PUBKEY: text(arePublicKeys, PUBLIC_KEYS).describe('Public keys that may log in, one a line'),
  }),
});
