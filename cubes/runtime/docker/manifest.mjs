import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { ACCOUNT, list, purge, textOrEmpty } from 'nopy:cubekit';

export default Manifest({
  id: 'runtime:docker',
  name: "Install Docker from its makers' repository",
  schema: z.object({
    DISTRO: textOrEmpty(/^(auto|debian|ubuntu)$/, 'auto, debian or ubuntu')
      .default('auto')
      .describe('The distribution to expect: auto, debian or ubuntu'),
    USERS: list(ACCOUNT, 'user names')
      .default('')
      .describe('Users to add to the group docker, which makes them as powerful as root'),
    PURGE: purge('all images, containers and volumes'),
  }),
});
