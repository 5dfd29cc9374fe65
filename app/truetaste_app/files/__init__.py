"""Import and export files: `reading` needs no database, `importing` and `exporting` do."""
