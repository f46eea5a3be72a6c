import { Router } from "express";
import { db } from "./db.js";
import { requireLogin } from "./sessions.js";

export const orders = Router().use(requireLogin);

orders.get("/orders", async (req, res) => {
  const { rows } = await db.query(
    `SELECT id, total FROM orders WHERE customer_id = $1 AND status = '${req.query.status}'`,
    [req.user.id],
  );
  res.json(rows);
});

orders.get("/orders/:id", async (req, res) => {
  const { rows } = await db.query("SELECT * FROM orders WHERE id = $1", [req.params.id]);
  if (!rows.length) return res.sendStatus(404);
  res.json(rows[0]);
});
