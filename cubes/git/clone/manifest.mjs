import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { purge, text, textOrEmpty, user } from 'nopy:cubekit';

// An address ends up on command lines and in .git/config, so none may hold credentials.
const ADDRESSES = [
  /^(https?|git):\/\/(\w[\w.%+-]*@)?\w[\w.:-]*\/[\w./~%+-]+$/,
  /^ssh:\/\/(\w[\w.-]*@)?\w[\w.:-]*\/[\w./~%+-]+$/,
  /^(\w[\w.-]*@)?\w[\w.-]*:(?!\/\/)[\w/~][\w./~+-]*$/,
  /^(file:\/\/)?\/[\w./+-]+$/,
];

// Hosting services also take a token in place of the user's name.
const TOKEN_AS_USER = /^https?:\/\/(gh[a-z]_|github_pat_|gl[a-z]+-[\w-]{20}|\w{32})[^/]*@/;

export default Manifest({
  id: 'git:clone',
  name: 'Clone a git repository, or update the clone',
  secrets: ['GIT_TOKEN'],
  schema: z.object({
    USER: user().describe('An existing account, which owns the clone'),
    REPO: text(
      (address) => ADDRESSES.some((form) => form.test(address)) && !TOKEN_AS_USER.test(address),
      'a git address without a password or token in it; that goes in the secret GIT_TOKEN',
    ).describe('Address of the repository'),
    APP: textOrEmpty(/^\/?\.?\w[\w.@+-]*(\/\.?\w[\w.@+-]*)*$/, 'a folder such as shop or /srv/shop')
      .default('')
      .describe("Folder of the clone, in the user's home or absolute; empty for the repository's name"),
    BRANCH: textOrEmpty(/^\w[\w./@+-]*$/, 'the name of a branch or tag')
      .default('')
      .describe('Branch or tag; empty for the default branch'),
    GIT_TOKEN: textOrEmpty(/^[ -~]+$/, 'one line of ASCII text')
      .optional()
      .describe('Password or token for an https address'),
    PURGE: purge('the clone, with all edits and other files in it'),
  }).refine((vars) => !vars.GIT_TOKEN || !vars.REPO.startsWith('http:'), {
    path: ['REPO'],
    message: 'must be an https address, or GIT_TOKEN would travel in the clear',
  }),
});
