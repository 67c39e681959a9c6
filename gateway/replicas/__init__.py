"""Several gateways behind one load balancer."""
