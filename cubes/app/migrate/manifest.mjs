import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { ACCOUNT, text, textOrEmpty } from 'nopy:cubekit';

export default Manifest({
  id: 'app:migrate',
  name: 'Run a migration with the release that was shipped last',
  schema: z.object({
    APP: text(ACCOUNT, 'a name such as shop').describe('The name that app:release was given'),
    MIGRATE: z.string().trim().min(1).describe('Shell command that runs in the release, as its user and with its environment'),
    MIGRATE_IF: z.array(z.boolean()).default([true]).describe("Run only if any of these is true, such as the hosts' output PENDING"),
    RELEASE_DIR: textOrEmpty(/^\/opt\/[\w./-]+$/, 'the output RELEASE_DIR of app:release')
      .default('')
      .describe('Fail unless this is the release that it would run with; empty for any'),
  }),
});
