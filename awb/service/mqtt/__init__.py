"""The service in Home Assistant, by way of an MQTT broker."""
