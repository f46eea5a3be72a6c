import { Router } from "express";
import { db } from "./db.js";
import { requireLogin } from "./sessions.js";

export const addresses = Router().use(requireLogin);

addresses.get("/addresses/:id", async (req, res) => {
  if (!/^\d{1,9}$/.test(req.params.id)) return res.sendStatus(400);
  const { rows } = await db.query(
    "SELECT street, city, postcode FROM addresses WHERE id = $1 AND customer_id = $2",
    [req.params.id, req.user.id],
  );
  if (!rows.length) return res.sendStatus(404);
  res.json(rows[0]);
});
