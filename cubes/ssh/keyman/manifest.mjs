import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { FILE_NAME, HOST_NAME, isPlainLine, isPort, list, purge, text, user } from 'nopy:cubekit';

// The keys that ssh offers by itself, which are a person's own and open every server they use.
const PERSONAL_KEY = /^id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/;
const OWN_FOLDER = '~/.ssh';

/** @param {string} value */
function isServer(value) {
  const [name = '', port = '22', ...rest] = value.split(':');
  return HOST_NAME.test(name) && isPort(port) && rest.length === 0;
}

export default Manifest({
  id: 'ssh:keyman',
  name: 'Upload an SSH key pair',
  schema: z.object({
    USER: user().describe('An existing account'),
    KEY_NAME: text(
      (name) => FILE_NAME.test(name) && !/\.pub$|^(config|known_hosts|authorized_keys)$/.test(name),
      'the file name of a private key, such as id_deploy',
    ).describe('File name of the private key, here and on the host'),
    KEY_DIR: text(
      (path) => isPlainLine(path) && /^(~$|~?\/)/.test(path),
      'a path that starts with / or ~/',
    )
      .default(OWN_FOLDER)
      .describe('Local folder that holds KEY_NAME and KEY_NAME.pub'),
    HOSTS: list(isServer, 'servers as NAME or NAME:PORT')
      .default('')
      .describe('Servers that the key is for, separated by spaces or commas'),
    OVERWRITE: z.boolean().default(false).describe('Replace a different key of the same name'),
    PURGE: purge('a key of which this machine has no copy'),
  }).refine((vars) => vars.KEY_DIR !== OWN_FOLDER || !PERSONAL_KEY.test(vars.KEY_NAME), {
    path: ['KEY_NAME'],
    message: 'names your personal key: make a key for this host, or give KEY_DIR as an absolute path to upload this one',
  }),
});
