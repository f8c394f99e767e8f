import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'site',
  name: 'Publish the pages in public/',
  schema: z.object({
    DOMAIN: z.string().describe('Domain name of the site'),
    ROOT: z.string().default('/var/www/site').describe('Folder on the host that holds the pages'),
  }),
  // The pages come first, so that a new ROOT is never served while it is empty.
  after: [({ exec }, { DOMAIN, ROOT }) => exec('caddy:spa', { DOMAIN, ROOT })],
});
