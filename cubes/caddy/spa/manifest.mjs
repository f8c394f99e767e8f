import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { HOST_NAME, folderToServe, isPort, text, words } from 'nopy:cubekit';

/** @param {string} value */
const areDomains = (value) =>
  words(value).length > 0 && words(value).every((name) => HOST_NAME.test(name.replace(/^(http:\/\/)?(\*\.)?/, '')));

export default Manifest({
  id: 'caddy:spa',
  name: 'Serve a web application through Caddy',
  dependencies: () => ['caddy'],
  schema: z.object({
    DOMAIN: text(areDomains, 'domain names such as app.example.com, separated by spaces or commas').describe(
      'Domain names of the site, separated by spaces or commas',
    ),
    PORT: text(isPort, 'a port from 1 to 65535')
      .default('3000')
      .describe('Local port of the application that requests are passed to'),
    ROOT: folderToServe().describe('Folder of a built application, to serve instead of passing requests to PORT'),
  }),
});
