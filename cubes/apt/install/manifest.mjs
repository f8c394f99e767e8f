import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { list, purge } from 'nopy:cubekit';

// Nothing may end in a hyphen, which would tell apt to remove the package.
const PACKAGE = /^[a-z\d][a-z\d+.-]*[a-z\d+](:[a-z\d]+)?(=[\d*]([\w.+:~*-]*[\w.+~*])?|\/[\w.-]*\w)?$/;

export default Manifest({
  id: 'apt:install',
  name: 'Install packages with apt',
  schema: z.object({
    UPDATE: z.boolean().default(true).describe('Refresh the package lists before installing'),
    PACKAGES: list(PACKAGE, 'package names')
      .default('')
      .describe('Packages as NAME, NAME=VERSION or NAME/RELEASE, separated by spaces or commas'),
    RECOMMENDS: z.boolean().default(false).describe('Also install what the packages recommend'),
    PURGE: purge('their configuration, and what data they delete with it'),
  }),
});
