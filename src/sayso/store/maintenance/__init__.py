"""Work on the store as a whole: backups, erasing, key rotation and the move to PostgreSQL."""
