import { z } from 'zod';

export default [
  {
    id: 'build',
    name: 'Build the site',
    schema: z.object({ API_PORT: z.number().default(8001) }),
    sources: ['pages'],
    generates: ['dist'],
    run: 'mkdir -p dist; sed "s/API_PORT/$API_PORT/" pages/index.html > dist/index.html',
  },
  {
    id: 'serve',
    name: 'Serve the site',
    schema: z.object({ WEB_PORT: z.number().default(8000) }),
    dependencies: ['build'],
    service: true,
    run: 'python3 -u -m http.server --bind 127.0.0.1 --directory dist "$WEB_PORT"',
  },
];
