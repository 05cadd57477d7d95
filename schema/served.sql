-- The rule for serving the entry `e` to runs other than its writer: a check has vouched for it, its
-- writer is not revoked, and it is not held. The value is the seq of that check, or null for an
-- entry that is quarantined. Lookups, explanations, statistics, exports and the view cache_entries
-- all have this text in place of the name vouched_at in braces.
(SELECT checked.vouched FROM entry_checks checked, run_states writer
 WHERE NOT e.held AND checked.entry = e.id AND writer.id = e.run AND NOT writer.revoked)
