import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { groups, password, user, words } from 'nopy:cubekit';

export default Manifest({
  id: 'user:edit',
  name: "Change a user's password and groups",
  secrets: ['PASSWORD'],
  schema: z.object({
    USER: user().describe('Name of an existing account'),
    PASSWORD: password().describe('Its new password; without one, the old one stays'),
    GROUPS: groups().describe('Groups to join, separated by spaces or commas'),
    GROUPS_ABSENT: groups().describe('Groups to leave, separated by spaces or commas'),
  }).refine(
    (vars) => !words(vars.GROUPS).some((group) => words(vars.GROUPS_ABSENT).includes(group)),
    { path: ['GROUPS_ABSENT'], message: 'must not name a group that is in GROUPS too' },
  ),
});
