import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { HOST_NAME, isPort, text, textOrEmpty } from '../../cubekit/fields.mjs';

export default Manifest({
  id: 'caddy:spa',
  name: 'Serve a web application through Caddy',
  dependencies: () => ['caddy'],
  schema: z.object({
    DOMAIN: text(HOST_NAME, 'a domain name such as app.example.com').describe(
      'Domain name of the site',
    ),
    PORT: text(isPort, 'a port from 1 to 65535')
      .default('3000')
      .describe('Local port of the application that requests are passed to'),
    ROOT: textOrEmpty(/^(\/[\w.@+-]+)+\/?$/, 'an absolute path such as /var/www/app')
      .default('')
      .describe('Folder of a built application, to serve instead of passing requests to PORT'),
  }),
});
