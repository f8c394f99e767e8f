import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { FILE_NAME, isPlainLine, purge, textOrEmpty, user } from 'nopy:cubekit';

export default Manifest({
  id: 'ssh:keygen',
  name: 'Generate an SSH key pair on the host',
  schema: z.object({
    USER: user().describe('An existing account'),
    SUFFIX: textOrEmpty(FILE_NAME, 'part of a file name, such as github')
      .default('')
      .describe('The key is ~/.ssh/id_SUFFIX; empty for the name of the algorithm'),
    EMAIL: textOrEmpty(isPlainLine, 'one line of text')
      .default('')
      .describe("The key's comment; empty for user@host"),
    ALGORITHM: z.enum(['ed25519', 'ecdsa', 'rsa']).default('ed25519').describe('Type of the key'),
    PURGE: purge('the key pair'),
  }),
});
