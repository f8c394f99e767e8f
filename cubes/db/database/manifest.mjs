import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { purge, text, textOrEmpty } from 'nopy:cubekit';

/** @param {string} name */
const isOwnName = (name) =>
  /^[A-Za-z_][\w-]{0,62}$/.test(name) && !/^(postgres|public|none|template[01]|pg_.*)$/.test(name);
const OWN_NAME = "a name such as shop, and none of PostgreSQL's own";

export default Manifest({
  id: 'db:postgres:database',
  name: 'Create a PostgreSQL database and its owner',
  secrets: ['DB_PASSWORD'],
  dependencies: ['db:postgres'],
  schema: z.object({
    DATABASE: text(isOwnName, OWN_NAME).describe('Name of the database'),
    OWNER: textOrEmpty(isOwnName, OWN_NAME).default('').describe("Role that owns it; empty for the database's name"),
    DB_PASSWORD: textOrEmpty(/^[ -~\u00a0-\uffff]+$/, 'one line of text')
      .optional()
      .describe("The owner's password; without one, only the host's user of that name logs in"),
    PURGE: purge('the database, and its owner unless that has other uses'),
  }),
  outputs: { ADDRESS: '/usr/local/sbin/postgres-endpoint address', PORT: '/usr/local/sbin/postgres-endpoint port' },
});
