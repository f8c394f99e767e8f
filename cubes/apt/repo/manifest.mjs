import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { list, text, textOrEmpty } from 'nopy:cubekit';

// A long name is a token in the user's place.
const ADDRESS = /^(http:\/\/|https:\/\/(\w[\w.+-]{0,30}@)?)[\w.:[\]-]+(\/[\w./~%+:-]*)?$/;

export default Manifest({
  id: 'apt:repo',
  name: 'Add a signed apt repository',
  secrets: ['APT_TOKEN'],
  schema: z.object({
    REPO_NAME: text(/^[a-z\d][\w.-]{0,63}$/i, 'a name such as postgresql').describe('Names the files of the repository'),
    REPO_URL: text(
      ADDRESS,
      'a web address without a password or token in it; that goes in the secret APT_TOKEN',
    ).describe('Address of the repository, with USER@ before the host if it asks for a login'),
    KEY_URL: text(/^https:\/\/[\w.:[\]-]+\/[\w./~%+:?=&-]*$/, 'an https address without a login in it')
      .describe('Address of the public key that signs it'),
    SUITE: textOrEmpty(/^[\w./+-]+$/, 'a suite such as stable, or a folder such as ./')
      .default('')
      .describe("Suite, or a flat repository's folder with a slash at its end; empty for the host's release"),
    COMPONENTS: list(/^\w[\w./+-]*$/, 'components such as main')
      .default('main')
      .describe('Components, separated by spaces or commas'),
    APT_TOKEN: textOrEmpty(/^[!-~]+$/, 'ASCII text without spaces')
      .optional()
      .describe('Password or token for the user in REPO_URL'),
  }).refine((vars) => !vars.APT_TOKEN || vars.REPO_URL.includes('@'), {
    path: ['REPO_URL'],
    message: 'must be https://USER@host/path, to say whose APT_TOKEN it is',
  }),
});
