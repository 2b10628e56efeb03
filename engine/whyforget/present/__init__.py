"""What people see: the redactor, charts and documents. Nothing here decides anything."""
