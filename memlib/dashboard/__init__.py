"""A local page on which the person whose memory it is can read and tend it."""
