"""The Tracker and Forge ports on Gitea, through its REST API."""
