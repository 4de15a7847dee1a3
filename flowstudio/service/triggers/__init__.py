"""What starts runs by itself: schedules, webhooks and watched folders."""
