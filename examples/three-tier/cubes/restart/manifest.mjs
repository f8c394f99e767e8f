import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({ id: 'shop:restart', name: 'Restart a service', schema: z.object({ UNIT: z.string() }) });
