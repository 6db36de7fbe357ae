"""What the forwarding tables do with traffic. Tables are arrays, and all work is per destination."""
