"""The fault test: real brokers, ActiveMQ's failover clients, and a checker of what the clients saw."""
