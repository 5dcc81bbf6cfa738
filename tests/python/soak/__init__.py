"""The soak: real clients of every protocol come and go, while the broker is killed again and again."""
