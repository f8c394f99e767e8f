import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'site',
  name: 'Publish the pages in public/',
  schema: z.object({
    DOMAIN: z.string().describe('Domain name of the site'),
    ROOT: z.string().default('/var/www/site').describe('Folder on the host that holds the pages'),
  }),
  dependencies: ({ DOMAIN, ROOT }) => [['caddy:spa', { DOMAIN, ROOT }]],
});
