# `lazy_loader` reads this list at run time too.
from .outcome import Outcome as Outcome
from .refresh_flow import refresh as refresh
from .reproduce_flow import reproduce as reproduce
from .server.connect import prefect_server as prefect_server
