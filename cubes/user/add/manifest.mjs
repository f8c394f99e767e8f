import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { PUBLIC_KEYS, arePublicKeys, groups, password, purge, textOrEmpty, user } from 'nopy:cubekit';

export default Manifest({
  id: 'user:add',
  name: 'Add a user',
  secrets: ['PASSWORD'],
  schema: z.object({
    USER: user().describe('Name of the account'),
    PASSWORD: password().describe('Its password; without one, only keys log in'),
    GROUPS: groups().describe('Groups to join, separated by spaces or commas'),
    PUBKEY: textOrEmpty(arePublicKeys, PUBLIC_KEYS)
      .default('')
      .describe('Public keys that may log in, one a line'),
    LOGIN_SHELL: textOrEmpty(/^(\/[\w.-]+)+$/, 'a path such as /bin/zsh')
      .default('')
      .describe('Login shell; empty for bash, or for the one that the user has'),
    PURGE: purge('the home folder'),
  }),
});
