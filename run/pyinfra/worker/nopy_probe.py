"""A pyinfra config file that says which Python runs pyinfra, and stops it."""

import json
import os
import sys

search_path = [entry for entry in sys.path[1:] if os.path.isabs(entry) and entry != os.getcwd()]
print("nopy-probe", json.dumps({"Python": sys.executable, "Path": search_path}), flush=True)
os._exit(0)
