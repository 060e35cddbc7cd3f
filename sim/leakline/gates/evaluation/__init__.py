"""What the hiding and attack gates share: traces, named values, attacks and their control."""
