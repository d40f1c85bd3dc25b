"""How eagerly a page follows its project."""

from covledger.api import Setting

REFRESH_SECONDS = Setting("dashboard_refresh_seconds", "How often an open dashboard is checked for news.", 10, 1, 3600)
