"""Where steps execute: worker processes, Prefect's tasks and server, and progress."""
