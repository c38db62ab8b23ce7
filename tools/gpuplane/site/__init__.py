"""The static portal and the Backstage entities, as files in memory."""
