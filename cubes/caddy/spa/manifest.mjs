import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { domains, folderToServe, isPort, text } from 'nopy:cubekit';

export default Manifest({
  id: 'caddy:spa',
  name: 'Serve a web application through Caddy',
  dependencies: () => ['caddy'],
  schema: z.object({
    DOMAIN: domains(),
    PORT: text(isPort, 'a port from 1 to 65535')
      .default('3000')
      .describe('Local port of the application that requests are passed to'),
    ROOT: folderToServe().describe('Folder of a built application, to serve instead of passing requests to PORT'),
  }),
});
