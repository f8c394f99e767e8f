import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { FILE_NAME, WEB_ADDRESS, list, text, textOrEmpty, user } from 'nopy:cubekit';

const VERSION = /^(v?\d+(\.\d+){0,2}|lts|latest|lts\/\*|--lts|node)$/;
const PACKAGE = /^(@\w[\w.-]*\/)?\w[\w.-]*(@([\^~]|[<>]=?)?[\w*][\w.*+-]*)?$/;

export default Manifest({
  id: 'runtime:nodevm',
  name: 'Install a version of Node.js for a user',
  schema: z.object({
    VERSION: text(VERSION, 'a version such as 22, 22.20.0, lts or latest')
      .default('lts')
      .describe('Version of Node.js: exact, its first numbers, lts or latest'),
    USER: user().describe('An existing account'),
    ALIAS: textOrEmpty(FILE_NAME, 'a name such as shop')
      .default('')
      .describe('Makes ~/.nodevm/aliases/ALIAS a lasting path to this version'),
    GLOBAL_PACKAGES: list(PACKAGE, 'npm packages as NAME or NAME@VERSION')
      .default('')
      .describe('npm packages to install globally, separated by spaces or commas'),
    MIRROR: text((url) => WEB_ADDRESS.test(url) && url.startsWith('https:'), 'an https address')
      .default('https://nodejs.org/dist')
      .describe('Where releases are downloaded from'),
    SHA256: textOrEmpty(/^[\da-f]{64}$/, '64 hexadecimal digits in lower case')
      .default('')
      .describe("Checksum of the .tar.gz archive; empty to use the release's SHASUMS256.txt"),
  }),
});
