-- The text of a row of `requests`. One that is stored in parts is joined up, and one whose secrets
-- are masked has 71 bytes before its text. The views have this in place of text_of_request in braces.
(SELECT substr(whole, iif(substr(whole, 1, 7) = 'masked:', 72, 1)) FROM (
  SELECT iif(CAST(substr(requests.bytes, 1, 6) AS TEXT) != 'parts:', CAST(requests.bytes AS TEXT), (
    SELECT group_concat(CAST(piece.bytes AS TEXT), '')
    FROM json_each(CAST(substr(requests.bytes, 7) AS TEXT)) listed
      CROSS JOIN request_parts piece ON piece.id = listed.value)) AS whole))
