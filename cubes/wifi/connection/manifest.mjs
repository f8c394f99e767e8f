import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import {
  WIFI_PASSWORD,
  WIFI_PASSWORDS,
  connectionName,
  ssid,
  textOrEmpty,
  wifiInterface,
} from 'nopy:cubekit';

export default Manifest({
  id: 'net:wifi:connection',
  name: 'Connect to a Wi-Fi network',
  secrets: ['PASSWORD'],
  schema: z.object({
    SSID: ssid().describe('Name of the network'),
    PASSWORD: textOrEmpty(WIFI_PASSWORD, WIFI_PASSWORDS).optional().describe('Its WPA password'),
    OPEN: z.boolean().default(false).describe('The network has no password'),
    AUTOCONNECT: z.boolean().default(true).describe('Connect whenever the network is in range'),
    CONNECTION_NAME: connectionName(),
    INTERFACE: wifiInterface(),
    ACTIVATE: z.boolean().default(true).describe('Connect now; false only saves the profile'),
  }).refine((vars) => vars.OPEN || vars.PASSWORD !== undefined, {
    path: ['PASSWORD'],
    message: 'must be set, unless OPEN=true says that the network has none',
  }),
});
