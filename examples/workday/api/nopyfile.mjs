import { z } from 'zod';

const schema = z.object({ API_PORT: z.number().default(8001) });

export default [
  {
    id: 'serve',
    name: 'Run the API',
    schema,
    sources: ['server.py'],
    service: { ready: 'python3 ask.py' },
    run: 'python3 -u server.py',
  },
  { id: 'test', name: 'Ask the running API', schema, dependencies: ['serve'], run: 'python3 ask.py | grep greeting' },
];
